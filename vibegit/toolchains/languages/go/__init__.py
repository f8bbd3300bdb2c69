"""Go."""

from vibegit.toolchains.language import Language
from vibegit.toolchains.languages.go.rules import Go
from vibegit.toolchains.languages.shared.language import SyntaxLanguage

LANGUAGE: Language = SyntaxLanguage(Go())
