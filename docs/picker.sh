#!/usr/bin/env bash
# Takes picker.png from the sample history. Needs tmux and Chromium on PATH.
# shellcheck source=tests/tools.sh
source "$(dirname "$0")/../tests/tools.sh"
sealed
from_pypi rich

terminal() { LC_ALL=C.UTF-8 tmux -f /dev/null -S "$SCRATCH/tmux" "$@"; }
terminal new-session -d -x 106 -y 24 -c "$SCRATCH" \
    env -i TERM=xterm-256color HOME="$SCRATCH" TZ=UTC "$HARNESS_BIN" resume --demo tide huor wrong
sleep 10
screen=$(terminal capture-pane -e -N -p | python3 -c '
import io, sys, rich.console, rich.terminal_theme, rich.text
console = rich.console.Console(record=True, width=200, file=io.StringIO())
console.print(rich.text.Text.from_ansi(sys.stdin.read()))
print(console.export_html(theme=rich.terminal_theme.MONOKAI, inline_styles=True, code_format="{code}"))')
terminal kill-server

style="margin: 0; padding: 16px; color: #e4e7eb; font: 14px/17px 'DejaVu Sans Mono', monospace"
echo "<meta charset=utf-8><body style='margin: 0; background: #0c0c0c'><pre style=\"$style\">$screen</pre>" >"$SCRATCH/picker.html"
chromium --headless --no-sandbox --disable-background-networking --user-data-dir="$SCRATCH/chromium" --hide-scrollbars \
    --window-size=926,440 --force-device-scale-factor=1.5 --screenshot=docs/picker.png "file://$SCRATCH/picker.html"
