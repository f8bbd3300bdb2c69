"""Rust."""

from vibegit.toolchains.language import Language
from vibegit.toolchains.languages.rust.rules import Rust
from vibegit.toolchains.languages.shared.language import SyntaxLanguage

LANGUAGE: Language = SyntaxLanguage(Rust())
