"""Python."""

from vibegit.toolchains.language import Language
from vibegit.toolchains.languages.python.rules import Python
from vibegit.toolchains.languages.shared.language import SyntaxLanguage

LANGUAGE: Language = SyntaxLanguage(Python())
