"""Where results go: the broker, the recorder, Home Assistant and the page's view."""
