// SPDX-License-Identifier: GPL-2.0
/*
 * perf text check: is all text what the kernel put there? The kernel's seal answers
 * that. Only to show what is wrong, or with --vmlinux, does perf read any text itself.
 */
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <linux/kernel.h>

#include "color.h"
#include "debug.h"
#include "ktext/cmd/findings.h"
#include "ktext/session/running.h"
#include "symbol.h"

/* A line of /proc/text_seal. */
struct damage {
	char verdict[8];
	u64 addr, block;	/* where the run of lines that it is part of begins */
	u32 len, nr_expected;
	u8 expected[8];
	const char *place;
};

struct check {
	struct text_cmd *cmd;
	struct damage *damages;
	size_t nr;
	u64 bytes, seal_bytes, blocks;
	bool has_text;
	struct text_findings findings;
};

static int parse_line(struct check *c, char *line)
{
	struct damage damage = {}, *added;
	char hex[2 * sizeof(damage.expected) + 1], *size;
	int name = 0;

	if (sscanf(line, "checked %" SCNu64 " %" SCNu64 " %" SCNu64, &c->bytes, &c->seal_bytes,
		   &c->blocks) == 3 ||
	    sscanf(line, "%7s %" SCNx64 " %u %16s %n", damage.verdict, &damage.addr, &damage.len,
		   hex, &name) != 4)
		return 0;

	while (damage.nr_expected < strlen(hex) / 2 &&
	       sscanf(hex + 2 * damage.nr_expected, "%2hhx", &damage.expected[damage.nr_expected]))
		damage.nr_expected++;
	/* "name+0x10/0x80 [module]" */
	damage.place = line + name;
	size = strstr(line + name, "/0x");
	if (size)
		memmove(size, strchrnul(size, ' '), strlen(strchrnul(size, ' ')) + 1);

	if (!strcmp(damage.verdict, "busy"))
		return text_verdict__not_checked(c->cmd, "%s, which its owner keeps rewriting",
						 text_print__name(damage.place));
	added = text_append(c->damages, c->nr);
	if (!added)
		return -ENOMEM;
	damage.block = c->nr > 1 && added[-1].addr + added[-1].len == damage.addr ?
		       added[-1].block : damage.addr;
	*added = damage;
	return 0;
}

/* What the files cannot tell, the seal has. */
static int compare_with_files(struct check *c)
{
	struct text_verdict verdict = c->cmd->verdict;
	int err;

	c->cmd->verdict = (struct text_verdict){};
	c->cmd->kinds = ~0U;
	err = text_compare__run(c->cmd, &c->findings);
	text_verdict__exit(&c->cmd->verdict);
	c->cmd->verdict = verdict;
	return err;
}

static int look_closer(struct check *c)
{
	const char *why;
	int err;

	if (!symbol_conf.vmlinux_name && (!c->nr || !c->damages[0].addr))
		return 0;

	err = symbol__init(NULL) < 0 ? -EINVAL : ktext__read_text(c->cmd->rec);
	c->has_text = !err;
	/* Damage is still damage if it cannot be shown. */
	if (err)
		return c->nr ? 0 : err;

	if (symbol_conf.vmlinux_name && !text_source__vmlinux(&c->cmd->rec->source, &why)) {
		pr_err("Cannot use %s as vmlinux: %s\n", symbol_conf.vmlinux_name, why);
		return c->nr ? 0 : -EINVAL;
	}
	err = compare_with_files(c);
	return c->nr ? 0 : err;
}

static void overlay(struct text_view *view, u64 addr, const u8 *bytes, size_t len)
{
	for (; len; len--, addr++, bytes++) {
		if (addr - view->addr < view->len)
			view->bytes[addr - view->addr] = *bytes;
	}
}

/* The code from where its instructions are known to begin until past @site, as it should be. */
static int read_expected(struct check *c, const struct text_finding *site, struct text_view *view)
{
	const struct text_arch *arch = text_arch(&c->cmd->rec->text);
	u64 start = site->sym && arch->insn_align == 1 ? site->sym->start :
		    round_down(site->addr, (u64)arch->insn_align);
	int err = text_view__read(view, &c->cmd->rec->source, TEXT_NOW, start,
				  site->addr + site->len - start + arch->max_insn_len);
	const struct text_finding *other;
	const struct damage *damage;

	for (other = c->findings.list; other < c->findings.list + c->findings.nr && !err; other++) {
		if (other->kind == text_unexplained)
			overlay(view, other->addr, other->built, other->len);
	}
	for (damage = c->damages; damage < c->damages + c->nr && !err; damage++)
		overlay(view, damage->addr, damage->expected, damage->nr_expected);
	return err;
}

/* Prints the whole instructions that hold the bytes of @site. */
static int print_instructions(struct check *c, struct text_finding site)
{
	const struct text_arch *arch = text_arch(&c->cmd->rec->text);
	u64 first = site.addr, end = first + site.len, at;
	struct text_view view = {};
	int err = read_expected(c, &site, &view);

	for (at = view.addr; at < end && !err; ) {
		if (at <= first)
			site.addr = at;
		at += arch->insn_len(view.bytes + (at - view.addr), view.len - (at - view.addr)) ?:
		      arch->insn_align;
	}
	site.len = at - site.addr;
	site.built = view.bytes + (site.addr - view.addr);
	site.built_len = view.len - (site.addr - view.addr);
	site.raw = false;

	err = err ?: text_finding__print(c->cmd, &site, TEXT_NOW, TEXT_NOW);
	text_view__exit(&view);
	return err;
}

static int print_damage(struct check *c, const struct damage *damage)
{
	return print_instructions(c, (struct text_finding){
		.addr = damage->addr, .len = damage->len, .kind = "damaged",
		.sym = text_symbols__find(&c->cmd->rec->text.symbols, TEXT_NOW, damage->addr),
	});
}

static void print_place(struct check *c, const struct damage *damage)
{
	if (c->cmd->json) {
		text_json__open(NULL);
		text_json__string("mechanism", damage->verdict);
		if (damage->addr)
			text_json__address("address", damage->addr);
		text_json__string("place", damage->place);
		text_json__int("bytes", damage->len);
		text_json__close();
		return;
	}
	color_fprintf(stdout, PERF_COLOR_RED, "%-12s", damage->verdict);
	printf(" %" PRIx64 " %s: %u byte%s\n", damage->addr, text_print__name(damage->place),
	       damage->len, damage->len == 1 ? "" : "s");
}

static bool overlaps(const struct damage *damage, const struct text_finding *site)
{
	return site->addr < damage->addr + damage->len && damage->addr < site->addr + site->len;
}

/* Where the seal only knows the block, a file can tell which of its bytes are wrong. */
static bool file_tells(const struct check *c, const struct damage *damage)
{
	const struct text_finding *site;
	const struct damage *other;

	for (site = c->findings.list; site < c->findings.list + c->findings.nr; site++) {
		for (other = c->damages; other < c->damages + c->nr; other++) {
			if (site->kind == text_unexplained && overlaps(other, site) &&
			    other->block == damage->block)
				return true;
		}
	}
	return false;
}

static bool is_to_print(const struct check *c, const struct text_finding *site)
{
	const struct damage *damage;
	bool wanted = symbol_conf.vmlinux_name;

	for (damage = c->damages; damage < c->damages + c->nr; damage++) {
		if (overlaps(damage, site) && damage->nr_expected)
			return false;
		wanted |= overlaps(damage, site) && site->kind == text_unexplained;
	}
	return wanted;
}

static int print_findings(struct check *c)
{
	const struct text_finding *site;
	const struct damage *damage;
	int err = 0;

	if (c->cmd->json)
		text_json__rows("changes");
	for (damage = c->damages; damage < c->damages + c->nr && !err; damage++) {
		if (c->has_text && damage->nr_expected)
			err = print_damage(c, damage);
		else if (!file_tells(c, damage))
			print_place(c, damage);
	}
	for (site = c->findings.list; site < c->findings.list + c->findings.nr && !err; site++) {
		if (!is_to_print(c, site))
			continue;
		err = site->kind == text_unexplained && site->raw ? print_instructions(c, *site) :
		      text_finding__print(c->cmd, site, TEXT_NOW, TEXT_NOW);
	}
	return err;
}

static int conclude(struct check *c)
{
	u64 unexplained = symbol_conf.vmlinux_name ?
			  text_findings__count_of(&c->findings, text_unexplained) : 0;
	enum text_status status = text_verdict__print(c->cmd, c->blocks || unexplained);

	if (c->cmd->json) {
		text_json__int("bytes_checked", c->bytes);
		text_json__int("seal_bytes", c->seal_bytes);
		text_json__int("damaged_blocks", c->blocks);
	} else if (c->blocks) {
		color_fprintf(stdout, PERF_COLOR_RED, "FAILED");
		printf(": something other than the kernel has written to %" PRIu64
		       " block%s of its text\n", c->blocks, c->blocks == 1 ? "" : "s");
	} else if (unexplained) {
		color_fprintf(stdout, PERF_COLOR_RED, "FAILED");
		printf(": the seal is whole, but the files differ in %" PRIu64 " place%s\n",
		       unexplained, unexplained == 1 ? "" : "s");
	} else if (status) {
		printf("COULD NOT CHECK all text.\n");
	} else {
		color_fprintf(stdout, PERF_COLOR_GREEN, "OK");
		printf(": all %" PRIu64 " bytes of text are what the kernel put there\n", c->bytes);
	}
	return status == TEXT_STATUS_UNCHECKED ? TEXT_STATUS_UNUSABLE : status;
}

int text_check__ask(struct text_cmd *cmd)
{
	return ktext__check_seal(&cmd->seal);
}

int text_cmd__check(struct text_cmd *cmd)
{
	struct check c = { .cmd = cmd };
	char *line, *rest = cmd->seal;
	int ret = 0;

	while (!ret && (line = strsep(&rest, "\n")))
		ret = parse_line(&c, line);
	ret = ret ?: look_closer(&c) ?: print_findings(&c) ?: conclude(&c);

	text_findings__exit(&c.findings);
	free(c.damages);
	return ret;
}
