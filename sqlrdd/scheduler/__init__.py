"""Jobs, stages and tasks as a state machine: events in, commands out. It has no clock, thread or process."""
