"""Stands in for a tool, and hands each run to the process that plays the toolchain.

It starts tens of thousands of times, so it imports only what is built into Python.
"""

import _socket
import marshal
import posix
import sys


def main() -> None:
    folder, _, tool = sys.argv[0].rpartition("/")
    files = [argument for argument in sys.argv[1:] if argument.endswith(".mlir")]
    with open(files[0] if files else 0, "rb") as source:
        request = tool, [argument for argument in sys.argv[1:] if argument not in files], source.read()
    connection = _socket.socket(_socket.AF_UNIX)
    connection.connect(f"{folder}/socket")
    connection.sendall(marshal.dumps(request))
    connection.shutdown(_socket.SHUT_WR)
    with open(connection.detach(), "rb") as reply:
        status, output, errors = marshal.loads(reply.read())
    for stream, content in ((sys.stderr, errors), (sys.stdout, output)):
        stream.buffer.write(content)
        stream.buffer.flush()
    if status < 0:
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        posix.kill(posix.getpid(), -status)
    posix._exit(status)


if __name__ == "__main__":
    main()
