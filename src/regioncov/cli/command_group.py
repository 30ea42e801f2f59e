"""The click group that checks every command's arguments."""

from collections import Counter

import click


class Commands(click.Group):
    """A group whose commands refuse a flag given twice, of which click would keep the last."""

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        name, command, rest = super().resolve_command(ctx, args)
        if command and not ctx.resilient_parsing:
            _refuse_repeats(command, click.Context(command, ctx, name), rest)
        return name, command, rest


def _refuse_repeats(command: click.Command, ctx: click.Context, args: list[str]) -> None:
    _, _, met = command.make_parser(ctx).parse_args(list(args))
    for option, count in Counter(met).items():
        if (
            count > 1
            and isinstance(option, click.Option)
            and not (option.multiple or option.is_flag)
        ):
            raise click.UsageError(f"{option.opts[0]} was given {count} times. Give it once.", ctx)
