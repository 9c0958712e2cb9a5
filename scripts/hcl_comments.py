"""Finds the comments in HCL. It shares no code with tfmod, whose scanner it is there to check."""

import re
from collections.abc import Iterator

CODE = re.compile(
    r"""(?P<line>(?:\#|//)[^\n]*)
      | (?P<block>/\*.*?\*/)
      | <<-?(?P<heredoc>[\w-]+)\r?\n
      | ["{}]""",
    re.VERBOSE | re.DOTALL,
)
# Escaped openers come first, so that the real ones do not match inside them.
STRING = re.compile(r'\\.|\$\$\{|%%\{|(?P<open>[$%]\{)|(?P<end>")')
HEREDOC = r"(?m)\$\$\{{|%%\{{|(?P<open>[$%]\{{)|(?P<end>^[ \t]*{}[ \t]*\r?$)"


def comments(text: str) -> Iterator[str]:
    """Yields each comment with its white space collapsed, since a move may indent it anew.

    >>> list(comments('a = "# no" // one\\nb = "${x /* two */}$${ # no"'))
    ['// one', '/* two */']
    >>> list(comments('a = <<-EOT\\n  # no ${{ k = "}" }.k}\\n  EOT\\n#  one'))
    ['# one']
    """
    modes = [CODE]
    position = 0
    while token := modes[-1].search(text, position):
        position = token.end()
        if token.lastgroup in ("line", "block"):
            yield " ".join(token[0].split())
        elif token.lastgroup == "heredoc":
            modes.append(re.compile(HEREDOC.format(re.escape(token["heredoc"]))))
        elif token.lastgroup == "end" or (token[0] == "}" and len(modes) > 1):
            modes.pop()
        elif token.lastgroup == "open" or token[0] == "{":
            modes.append(CODE)
        elif token[0] == '"':
            modes.append(STRING)
