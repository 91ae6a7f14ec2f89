"""Takes over from an Airflow installation, and hands back to it. `importing.py` and `hand_back.py` are the ways in."""
