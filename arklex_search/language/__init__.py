"""Every rule about English or another language: what is done where no model reads."""
