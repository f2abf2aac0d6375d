"""What people ask for, whichever interface they ask through."""
