"""Who may reach whom, as a pure function of the stored policy. No I/O."""
