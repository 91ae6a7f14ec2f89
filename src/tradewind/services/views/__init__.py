"""What the pages show. These only read what is stored, and never look through the DAG folder."""
