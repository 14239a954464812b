"""A headless browser that can reach only 127.0.0.1."""

import os
import socket

from harness import need


def open_chromium(*flags):
    """Selenium's driver, for a `with` statement."""
    driver = need("chromedriver")
    from selenium import webdriver
    from selenium.webdriver.chrome.service import Service

    options = webdriver.ChromeOptions()
    options.add_argument("--headless")
    options.add_argument("--no-proxy-server")
    options.add_argument("--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1")
    options.add_argument("--disable-dev-shm-usage")
    for flag in flags:
        options.add_argument(flag)
    if os.geteuid() == 0:
        # Chromium's process sandbox, which it will not start as root; not the page's.
        options.add_argument("--no-sandbox")
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    # Selenium would find a port and let it go, and a server of another test could then get it.
    with socket.socket() as reserved:
        reserved.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        reserved.bind(("127.0.0.1", 0))
        service = Service(driver, port=reserved.getsockname()[1])
        return webdriver.Chrome(service=service, options=options)
