"""Results for people and programs: tables, plots, colours and terminal text."""
