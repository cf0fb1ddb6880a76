"""Jobs, projects, schedules, history and alerts, for `watch`, the web app and the API."""
