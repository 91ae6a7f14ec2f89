"""Races Tradewind against Airflow. Run `python -m benchmarks --help` in the project's folder."""
