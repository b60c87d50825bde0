#include "ingot/tasks/report/page/page.h"

namespace ingot::tasks::report {

// Right and wrong are blue and orange, which colour-blind readers tell apart.
constexpr std::string_view kStyleSheet = R"(
:root {
  color-scheme: light dark;
  --page: #f6f7f9; --card: #fff; --ink: #1b2230; --soft: #5d6779; --rule: #e3e6ec; --muted: #a9b2c1;
  --blue: 37 99 205; --orange: 194 82 12; --deep: #fff;
}
@media screen and (prefers-color-scheme: dark) {
  :root {
    --page: #12151b; --card: #1b2029; --ink: #e7eaf0; --soft: #9ba5b6; --rule: #2d3441; --muted: #5d6779;
    --blue: 112 165 255; --orange: 245 150 85; --deep: #12151b;
  }
}
* { box-sizing: border-box; }
body {
  max-width: 1040px; margin: 0 auto; padding: 36px 24px 56px; background: var(--page); color: var(--ink);
  font: 15px/1.5 -apple-system, "Segoe UI", Roboto, "Helvetica Neue", Arial, sans-serif;
  font-variant-numeric: tabular-nums; overflow-wrap: break-word; print-color-adjust: exact;
}
h1 { margin: 8px 0 10px; font-size: 32px; line-height: 1.2; letter-spacing: -.015em; }
h1 em { color: rgb(var(--blue)); font-style: normal; }
h2 { margin: 0; font-size: 17px; }
small, .origin, section > p { color: var(--soft); font-size: 13px; font-weight: 400; }
.origin { margin: 0; }
.lead { max-width: 50em; margin: 0; font-size: 17px; }
aside {
  margin-top: 16px; padding: 12px 16px; border-radius: 10px; font-size: 14px;
  background: rgb(var(--blue) / .09);
}
aside.warning { background: rgb(var(--orange) / .12); }
aside.warning strong, span.wrong { color: rgb(var(--orange)); }
code, pre, .passage { font: 13px/1.5 ui-monospace, Menlo, Consolas, "Liberation Mono", monospace; }
pre, .passage { white-space: pre-wrap; }
pre { margin: 0; padding: 12px 14px; border-radius: 8px; background: var(--page); }

main, .tiles, .pair { display: flex; flex-wrap: wrap; gap: 16px; }
section, .tiles { border: 1px solid var(--rule); border-radius: 10px; background: var(--card); }
section { flex: 1 1 100%; min-width: 0; padding: 18px 20px; break-inside: avoid; }
section.half { display: flex; flex-basis: 400px; flex-direction: column; }
.half .scroll { margin: auto 0; }
section > p { max-width: 62em; margin: 2px 0 14px; }
.stack { display: flex; flex: 1 1 442px; flex-direction: column; gap: 16px; min-width: 0; }
.stack section { flex: 1 1 auto; }
.tiles { margin: 20px 0 16px; padding: 16px 20px; }
.tiles div { flex: 1 1 140px; }
.tiles dt { font-size: 13px; font-weight: 600; }
.tiles dd { margin: 0; line-height: 1.2; }
.tiles b { margin-right: 3px; font-size: 24px; line-height: 1.35; }
.tiles small { font-size: 12px; }
.scroll, div.wrong { overflow-x: auto; }
details { margin-top: 10px; }
summary { margin-bottom: 6px; color: rgb(var(--blue)); cursor: pointer; font-size: 14px; }

table { width: 100%; border-collapse: collapse; font-size: 14px; }
th { font-weight: 400; text-align: left; }
.list td, .list th { padding: 6px 16px 6px 0; border-top: 1px solid var(--rule); vertical-align: top; }
.list th { color: var(--soft); font-size: 13px; }
.list tbody th { width: 1%; white-space: nowrap; }
.list thead th { border: 0; font-weight: 600; }
.list b, .list .wrong { display: inline-block; max-width: 20em; vertical-align: top; }
.list small { white-space: nowrap; }
.list img { display: block; max-width: 340px; }
.list .number { text-align: right; }
.bars th, .bars td { padding: 3px 0; white-space: nowrap; }
.bars th { max-width: 16em; padding-right: 12px; overflow: hidden; text-overflow: ellipsis; }
.bars td:nth-child(2) { width: 100%; }
.bars td:last-child { padding-left: 12px; text-align: right; }
.bars i { display: block; min-width: 1px; height: 14px; border-radius: 3px; background: rgb(var(--blue)); }
.bars .muted i { background: var(--muted); }
.wrong .bars th { max-width: none; }
.wrong .bars td { min-width: 40px; }
.wrong .bars i { background: rgb(var(--orange)); }

.matrix { width: auto; margin: 0 auto; border-collapse: separate; border-spacing: 2px; font-size: 13px; }
.matrix td { min-width: 42px; height: 30px; padding: 0 4px; border-radius: 4px; text-align: center; }
.half .matrix tbody td { width: 84px; height: 44px; }
.matrix th { padding: 0 8px 0 0; text-align: right; white-space: nowrap; }
.matrix thead th, .matrix thead td { height: auto; padding: 0 4px 4px; text-align: center; vertical-align: bottom; }
.matrix thead td:first-child { padding-right: 8px; text-align: right; }
.matrix.upright thead span { display: inline-block; writing-mode: vertical-rl; transform: rotate(180deg); }
.matrix .right { background: rgb(var(--blue) / var(--shade)); }
.matrix .wrong { background: rgb(var(--orange) / var(--shade)); }
.matrix .deep { color: var(--deep); font-weight: 600; }
.matrix .none { background: var(--page); color: var(--muted); }
.matrix .margin { color: var(--soft); font-size: 12px; }

.gallery { display: grid; grid-template-columns: repeat(auto-fill, minmax(140px, 1fr)); gap: 16px; }
figure { margin: 0; font-size: 14px; line-height: 1.35; }
figure img {
  display: block; width: 100%; aspect-ratio: 1; margin-bottom: 6px; border-radius: 6px;
  object-fit: contain; image-rendering: pixelated;
}

svg { display: block; width: 100%; max-width: 520px; margin: 0 auto; overflow: visible; }
.pair svg { flex: 1 1 380px; width: 380px; margin: 0; }
svg text { fill: var(--soft); font-size: 11.5px; }
svg .title { fill: var(--ink); font-weight: 600; }
svg .grid { stroke: var(--rule); }
svg .guide { stroke: var(--soft); stroke-dasharray: 4 4; }
svg .training { color: var(--soft); fill: currentColor; }
svg .validation, svg .cloud { color: rgb(var(--blue)); fill: currentColor; }
svg .cloud { fill-opacity: .3; }
polyline { fill: none; stroke: currentColor; stroke-width: 2; stroke-linejoin: round; }
)";

}  // namespace ingot::tasks::report
