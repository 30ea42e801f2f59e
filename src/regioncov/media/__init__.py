"""Images in and out: files, arrays, boxes and drawing."""
