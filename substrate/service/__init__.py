"""The one long-lived process of a home, and its scheduled jobs."""
