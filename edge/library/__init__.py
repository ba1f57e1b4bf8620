"""What `import palmgate` gives: thin adapters from a program's values to the code that the commands run."""
