"""Labelled sets of images: our tables, Pascal VOC, YOLO and COCO."""
