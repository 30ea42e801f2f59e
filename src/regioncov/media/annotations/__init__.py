"""Labelled sets of pictures: our tables, Pascal VOC, YOLO and COCO."""
