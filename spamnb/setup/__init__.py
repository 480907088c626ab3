"""What `spamnb setup` knows of mail providers, mail programs and service managers."""
