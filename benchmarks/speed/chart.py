"""The comparison as an SVG bar chart."""

from benchmarks.speed.peers import NAMES

PANELS = {
    "first": ("First token, s (simulated)", "{:.2f}"),
    "tokens": ("Prompt tokens a turn", "{:,.0f}"),
    "cpu": ("CPU a turn, ms", "{:.1f}"),
}
COLOURS = {"ours": "#2563eb", "reviewed": "#2563eb"}
LEFT, PANEL, BAR, ROW = 170, 220, 150, 26


def chart(figures):
    width, height = LEFT + PANEL * len(PANELS), 44 + ROW * len(NAMES)
    parts = [f'<rect width="{width}" height="{height}" fill="white"/>']
    for row, label in enumerate(NAMES.values()):
        parts.append(f'<text x="10" y="{50 + ROW * row}">{label}</text>')
    for column, (key, (title, form)) in enumerate(PANELS.items()):
        x, most = LEFT + PANEL * column, max(figures[name][key] for name in NAMES)
        parts.append(f'<text x="{x}" y="22" font-weight="bold">{title}</text>')
        for row, name in enumerate(NAMES):
            value, y = figures[name][key], 36 + ROW * row
            length, colour = round(BAR * value / most), COLOURS.get(name, "#a8b0bd")
            parts.append(f'<rect x="{x}" y="{y}" width="{length}" height="18" fill="{colour}"/>')
            parts.append(f'<text x="{x + length + 6}" y="{y + 14}">{form.format(value)}</text>')
    size = f'viewBox="0 0 {width} {height}" font-family="sans-serif" font-size="12"'
    return "\n".join([f'<svg xmlns="http://www.w3.org/2000/svg" {size}>', *parts, "</svg>\n"])
