"""The command line. Each command is one file."""

from infoflow._cli import directed, entropy, flow, graph, mi, report, test
from infoflow._cli.group import main

__all__ = ["main"]

main.add_command(mi.command)
main.add_command(test.command)
main.add_command(directed.command)
main.add_command(graph.command)
main.add_command(entropy.command)
main.add_command(flow.command)
main.add_command(report.command)
