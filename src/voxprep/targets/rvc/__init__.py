"""RVC, in its current and legacy forms, and Applio."""
