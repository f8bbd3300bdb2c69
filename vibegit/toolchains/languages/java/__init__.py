"""Java."""

from vibegit.toolchains.language import Language
from vibegit.toolchains.languages.java.rules import Java
from vibegit.toolchains.languages.shared.language import SyntaxLanguage

LANGUAGE: Language = SyntaxLanguage(Java())
