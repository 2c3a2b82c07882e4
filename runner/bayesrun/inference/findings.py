"""What a run has to tell the user beside its numbers."""

from dataclasses import dataclass, field


@dataclass
class Findings:
    warnings: list[dict[str, str]] = field(default_factory=list)
    not_made: list[str] = field(default_factory=list)

    def warn(self, code: str, message: str) -> None:
        self.warnings.append({"code": code, "message": message})
