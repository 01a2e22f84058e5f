"""The commands. Each imports the work that it does only when it runs, which keeps start-up quick."""
