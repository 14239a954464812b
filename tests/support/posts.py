"""Forms to send to /post, and the bytes that its JSON stands for."""

import base64

BINARY = "data:application/octet-stream;base64,"
FORM = {"Content-Type": "application/x-www-form-urlencoded"}
MULTIPART = {"Content-Type": "multipart/form-data; boundary=B"}


def part(disposition, content):
    return b"--B\r\nContent-Disposition: form-data; %s\r\n\r\n%s\r\n" % (disposition, content)


def recover(text):
    return base64.b64decode(text[len(BINARY):]) if text.startswith(BINARY) else text.encode()
