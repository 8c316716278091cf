"""`report.html` and `clips.csv`, made from the catalog's rows."""
