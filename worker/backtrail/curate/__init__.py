"""What people and agents do to memory on purpose."""
