"""The fleet's projects: the environment of each, its libraries, and its own source."""

from pathlib import Path
from typing import Final, NamedTuple

from benchmark.environments import TORCH, TORCH_ELSEWHERE

SMALL: Final = 50
LARGE: Final = 500

_USES: Final = {
    "attrs": """
@attrs.define
class Point{n}:
    x: int
    tags: list[str] = attrs.field(factory=list)


def moved(point: Point{n}, by: int = {n}) -> Point{n}:
    return attrs.evolve(point, x=point.x + by)
""",
    "click": """
class Command{n}(click.Command):
    def invoke(self, ctx: click.Context) -> int:
        return {n}


def context(command: Command{n}, name: str | None = None) -> click.Context:
    return click.Context(command, info_name=name)
""",
    "httpx": """
class Client{n}(httpx.Client):
    def page(self, url: httpx.URL, number: int = {n}) -> httpx.Response:
        return self.get(url, params={{"page": number}})
""",
    "pydantic": """
class Order{n}(pydantic.BaseModel):
    number: int = {n}
    lines: dict[str, float]


def totals(orders: list[Order{n}]) -> list[float]:
    return [sum(order.lines.values()) for order in orders]
""",
    "requests": """
class Session{n}(requests.Session):
    def fetch(self, url: str, timeout: float = {n}) -> requests.Response:
        return self.get(url, timeout=timeout)
""",
    "sqlalchemy.orm": """
class Base{n}(sqlalchemy.orm.DeclarativeBase):
    id: sqlalchemy.orm.Mapped[int]


def load(session: sqlalchemy.orm.Session, key: int = {n}) -> Base{n} | None:
    return session.get(Base{n}, key)
""",
    "torch": """
class Net{n}(torch.nn.Module):
    def forward(self, values: torch.Tensor) -> torch.Tensor:
        return values * {n}


def loss(net: Net{n}, batch: torch.Tensor) -> torch.Tensor:
    return net.forward(batch).sum()
""",
}
_STACKS: Final = (
    ("click",),
    ("attrs", "click"),
    ("click", "requests"),
    ("httpx", "pydantic"),
    ("attrs", "requests"),
    ("click", "pydantic", "sqlalchemy.orm"),
    ("pydantic", "requests"),
)


class App(NamedTuple):
    number: int
    environment: str
    libraries: tuple[str, ...]

    @property
    def package(self) -> str:
        return f"app{self.number:03}"

    @property
    def project(self) -> str:
        return f"project{self.number:03}"

    def write(self, parent: Path) -> None:
        folder = parent / self.package
        folder.mkdir()
        modules = {f"with_{library.partition('.')[0]}": library for library in self.libraries}
        for module, library in modules.items():
            (folder / f"{module}.py").write_text(f"import {library}\n\n{_USES[library].format(n=self.number)}")
        (folder / "__init__.py").write_text("".join(f"from .{module} import *\n" for module in modules))


def app(number: int) -> App:
    """Each run of 50 has the same mix, so that the two fleets differ only in size."""
    place = number % SMALL
    if place % 10 == 0:
        return App(number, TORCH_ELSEWHERE if place % 20 else TORCH, ("torch",))
    return App(number, ("old", "middle", "new")[place % 3], _STACKS[place % len(_STACKS)])
