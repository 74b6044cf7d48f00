"""From features to verdicts. Time comes in as an argument; nothing here knows a camera or a clock."""
