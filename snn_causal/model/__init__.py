"""What a network is: frozen, validated descriptions, presets and model files."""
