"""Denoising, deblurring and upscaling, by retrieving similar patches or a model of them."""
