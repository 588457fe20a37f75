"""Libraries log the URLs that they call, which are secrets, and the replies that they get, which may quote a lead."""

import logging


def silence_libraries() -> None:
    for name in ("apprise", "google.auth", "google.oauth2", "gspread", "httpcore", "httpx", "urllib3"):
        logger = logging.getLogger(name)
        logger.propagate = False
        logger.handlers = [logging.NullHandler()]
