"""JavaScript."""

from vibegit.toolchains.language import Language
from vibegit.toolchains.languages.javascript.rules import JavaScript
from vibegit.toolchains.languages.shared.language import SyntaxLanguage

LANGUAGE: Language = SyntaxLanguage(JavaScript())
