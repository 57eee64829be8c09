"""The text that a reader of an HTML mail sees."""

import re

import turbohtml

from streambow.mail.limits import MAX_TAGS

# A tag that separates words and has no white space before it.
_BLOCK_TAG = re.compile(
    r"<(?<![ \n]<)(?=/?+(?!font|[ab][ >]|span)"  # the commonest inline tags fail early
    r"(?:t[dhr]|br|p|div|table|li|h[1-6r]|[oud]l|d[dt]|img|center|blockquote|pre|form|input"
    r"|option|select|textarea|button|caption|address|article|aside|section|header|footer|main|nav"
    r"|figure|figcaption|fieldset|legend|details|summary|marquee|menu|dir|xmp|body)[\s/>])",
    re.IGNORECASE | re.ASCII,
)
_UNSEEN = (
    "script, style, title, template, iframe, noembed, noframes, [hidden],"
    '[style*="display:none" i], [style*="display: none" i]'
)
_QUOTES = "blockquote, .gmail_quote, .yahoo_quoted, .moz-cite-prefix"
_SIGNATURES = ".gmail_signature, .moz-signature, #Signature"


def visible_text(html: str, drop_quotes: bool = False, drop_signature: bool = False) -> str:
    """Blocks separate words and inline tags do not.

    >>> visible_text("<p>fr<b>ee</b></p><p>caf&eacute;</p><script>x</script>").split()
    ['free', 'café']
    """
    if len(html) > MAX_TAGS and html.count("<") > MAX_TAGS:
        raise ValueError(f"the message has more than {MAX_TAGS:,} HTML tags")
    document = turbohtml.parse(_BLOCK_TAG.sub("\n<", html), positions=False)
    document.remove(_UNSEEN)
    if drop_quotes:
        document.remove(_QUOTES)
    if drop_signature:
        document.remove(_SIGNATURES)
    return document.text
