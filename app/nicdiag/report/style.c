/* SPDX-License-Identifier: BSD-3-Clause */

/* The page's head: no script, and nothing loaded from outside, which its own policy also forbids.
 */

#include "report.h"

static const char head[] =
	"<!DOCTYPE html>\n<html lang=\"en\"><head><meta charset=\"utf-8\">\n"
	"<meta http-equiv=\"Content-Security-Policy\" "
	"content=\"default-src 'none'; style-src 'unsafe-inline'\">\n"
	"<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
	"<style>\n"
	":root{color-scheme:light dark;--page:#fff;--ink:#1b1f24;--dim:#5c6570;--line:#d9dee4;"
	"--shade:#f5f7f9;--fault:#c4232b;--warning:#a86400;--clear:#1a7a3c;--plain:#2f66b0}\n"
	"@media screen and (prefers-color-scheme:dark){:root{--page:#14171b;--ink:#e4e8ec;"
	"--dim:#9aa4af;--line:#333a42;--shade:#1c2026;--fault:#ff7b7b;--warning:#e8b04a;"
	"--clear:#5cc883;--plain:#79aef5}}\n"
	".fault{--tone:var(--fault)}.warning,.unknown{--tone:var(--warning)}"
	".clear{--tone:var(--clear)}.plain{--tone:var(--plain)}.quiet{--tone:var(--dim)}\n"
	"body{max-width:1130px;margin:0 auto;padding:24px;background:var(--page);color:var(--ink);"
	"font:15px/1.5 system-ui,sans-serif;overflow-wrap:anywhere}\n"
	"h1{margin:0 0 4px;font-size:26px;line-height:1.25;color:var(--tone)}\n"
	"h2{margin:36px 0 12px;padding-bottom:4px;font-size:19px;border-bottom:1px solid "
	"var(--line)}\n"
	"h3{margin:0;font-size:16px}h4{margin:12px 0 4px;font-size:13px;color:var(--dim)}\n"
	"p{margin:4px 0}a{color:var(--plain)}nav{margin-top:14px}nav a{margin-right:18px}\n"
	"small,dt,th,figcaption,footer,.dim,pre "
	"i{color:var(--dim);font-weight:400;font-style:normal}\n"
	"small,figcaption,footer,table{font-size:13px}footer{margin-top:36px}\n"
	".model{padding:6px 12px;margin:8px 0;border:2px dashed var(--warning);font-weight:600}\n"
	".verdict{margin-top:12px;padding:16px 20px;background:var(--shade);"
	"border-left:6px solid var(--tone)}\n"
	".verdict h3{margin-top:14px;font-size:15px}.verdict h3 b{color:var(--tone)}\n"
	"li::first-letter{text-transform:uppercase}\n"
	".verdict ul{margin:2px 0;padding-left:20px}\n"
	"dl{display:grid;grid-template-columns:max-content 1fr;gap:1px 16px;margin:4px "
	"0}dd{margin:0}\n"
	".fields{grid-template-columns:repeat(auto-fill,minmax(165px,1fr));gap:6px 16px;"
	"margin-top:12px;font-size:13px}\n"
	".fields dd,code,pre,.number,time{font-family:ui-monospace,monospace}\n"
	"article{margin:12px 0;padding:14px 18px;border:1px solid var(--line);border-radius:6px}\n"
	".bytes{display:flex;flex-wrap:wrap;gap:0 24px}\n"
	"pre{margin:0;padding:8px "
	"10px;background:var(--shade);font-size:12.5px;white-space:pre-wrap}\n"
	"@media screen{.long{max-height:34em;overflow:auto}}\n"
	"summary{margin:8px 0;cursor:pointer;color:var(--plain)}\n"
	"table{width:100%;border-collapse:collapse}\n"
	"td,th{padding:3px 14px 3px 0;text-align:left;vertical-align:top;"
	"border-bottom:1px solid var(--line)}\n"
	"time,.number,.key{white-space:nowrap}.number{text-align:right}.key{color:var(--tone)}\n"
	"figure{margin:16px 0}svg text{font-size:12px;fill:currentColor}"
	"svg path{stroke:var(--line)}svg .bars{fill:var(--tone);stroke:none}"
	"svg .level{fill:none;stroke:var(--tone);stroke-width:2}"
	"svg .began{stroke:var(--fault);stroke-dasharray:4 3}\n"
	".device{margin-top:56px;padding-top:8px;border-top:3px solid var(--line)}\n"
	"</style>\n";

void
report_write_style(FILE *out)
{
	fputs(head, out);
}
