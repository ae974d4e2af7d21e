"""Side-by-side timings. Run each as a module, on an otherwise idle machine."""
