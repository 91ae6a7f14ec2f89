NAME = "zipped"
