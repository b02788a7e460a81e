"""Where the program is: its stack, followed across threads and tasks."""
