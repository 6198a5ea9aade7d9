"""From files to datasets: the image reader, layouts, splits and the catalog."""
