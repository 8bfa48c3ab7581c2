// SPDX-License-Identifier: GPL-2.0
/*
 * Resolve a machine's kernel addresses by the time of the event at hand.
 *
 * Kernel maps are made once, and are replaced when kcore is loaded, so they
 * cannot follow text that comes and goes. The recording's symbols lie over them
 * instead. Each gets a map and a dso of its own when it is first hit, and keeps
 * them after its address is reused.
 */
#include <string.h>
#include <linux/string.h>

#include "debug.h"
#include "dso.h"
#include "event.h"
#include "ktext/arch/arch.h"
#include "ktext/image/lines.h"
#include "ktext/image/module-file.h"
#include "ktext/session/loader.h"
#include "machine.h"
#include "map.h"
#include "sort.h"
#include "strlist.h"
#include "symbol.h"
#include "text-base.h"

bool ktext__has_symbols(struct machine *machine)
{
	return machine->text && machine->text->text.symbols.nr_fixed;
}

static char *module_name(const struct text_sym *sym, char *buf)
{
	char owner[TEXT_BUILD_NAME_SIZE - 2];

	scnprintf(buf, TEXT_BUILD_NAME_SIZE, "[%s]", text_escape(sym->owner, owner, sizeof(owner)));
	return buf;
}

bool ktext__module_is_listed(struct dso *dso, struct strlist *names)
{
	const struct text_sym *sym = dso__text_sym(dso);
	char name[TEXT_BUILD_NAME_SIZE];

	if (!sym->build || !strlist__has_entry(names, module_name(sym, name)))
		return false;

	/* A report on one object leaves out the column that tells its builds apart. */
	perf_hpp__set_elide(HISTC_DSO, false);
	return true;
}

char *ktext__source_file(struct dso *dso, u64 addr, unsigned int *line)
{
	int nr = 0;
	const char *path = text_lines__find(NULL, dso__text_sym(dso), addr, &nr);

	*line = nr;
	return path ? strdup(path) : NULL;
}

/* The header lists each build under that name, and perf archive takes those that were hit. */
static const char *name_build(struct machine *machine, const struct text_sym *sym, char *buf)
{
	struct dso *listed;

	text_build__name(sym->owner, sym->build->id, buf);
	listed = dsos__lookup(&machine->dsos, buf, false);
	if (listed)
		dso__set_hit(listed);
	return sym->build->is_rebuild ? buf : module_name(sym, buf);
}

static struct dso *new_dso(struct machine *machine, const struct text_sym *sym, const char *name)
{
	char buf[TEXT_BUILD_NAME_SIZE];
	struct dso *dso;

	if (sym->kind == TEXT_KIND_MODULE)
		name = sym->build ? name_build(machine, sym, buf) : module_name(sym, buf);
	else if (!text_sym__is_dynamic(sym))
		name = machine->mmap_name;

	dso = dso__new(name);
	if (!dso)
		return NULL;

	dso__set_kernel(dso, DSO_SPACE__KERNEL);
	dso__set_binary_type(dso, DSO_BINARY_TYPE__OOL);
	dso__data(dso)->file_size = sym->len;
	dso__set_adjust_symbols(dso, 1);
	dso__set_has_srcline(dso, 0);
	dso__set_text_sym(dso, sym);
	dso__set_loaded(dso);
	return dso;
}

/* The symbol is at offset 0, so that a module's function is the same at any address. */
static struct map *map_of(struct machine *machine, struct text_sym *sym)
{
	char buf[TEXT_ESCAPED_SIZE], *name;
	struct symbol *symbol;
	struct dso *dso;

	if (sym->map)
		return sym->map;

	name = text_escape(sym->name, buf, sizeof(buf));
	if (sym->kind == TEXT_KIND_ALIAS && strstarts(name, "__alias_"))
		name += strlen("__alias_");

	dso = new_dso(machine, sym, name);
	symbol = dso ? symbol__new(0, sym->len, STB_GLOBAL, STT_FUNC, name) : NULL;
	if (symbol) {
		symbol->solitary = 1;
		__symbols__insert(dso__symbols(dso), symbol, true);
		sym->map = map__new2(sym->start, dso);
	}
	if (sym->map) {
		map__set_end(sym->map, sym->start + sym->len);
		map__kmap(sym->map)->kmaps = machine__kernel_maps(machine);
	}
	dso__put(dso);
	return sym->map;
}

/* Is @map backed by a file that has more to offer than the recording, such as source lines? */
static bool is_better(struct map *map, const struct text_sym *sym, u64 addr)
{
	struct dso *dso = map__dso(map);
	struct symbol *its = dso__find_symbol(dso, map__map_ip(map, addr));

	if (!its)
		return false;
	/* The kernel may lay a module's sections out otherwise than its file does. */
	if (sym->kind == TEXT_KIND_MODULE)
		return dso__rel(dso) && map__unmap_ip(map, its->start) == sym->start &&
		       (!sym->build ||
			text_file__has_build_id(dso__long_name(dso), sym->build->id));
	/* A plain kallsyms may be that of whatever kernel runs here. */
	return dso__symtab_type(dso) != DSO_BINARY_TYPE__KALLSYMS || dso__is_kcore(dso) ||
	       symbol_conf.kallsyms_name;
}

static struct map *find_map(struct machine *machine, u64 addr, struct map *map)
{
	struct text_symbols *symbols = &machine->text->text.symbols;
	u64 time = machine->text->time;
	struct text_sym *sym = kernel_text__find_symbol(&machine->text->text, time, addr);

	if (!sym && machine->text->text.info.flags & TEXT_MODULE_LEFT)
		sym = text_symbols__find_past(&ktext__source(machine)->text->departed, time, addr);

	/* What the kernel proper has outside its text includes init text, which stacks lead to. */
	if (!sym || (sym->kind == TEXT_KIND_DATA && *sym->owner))
		return text_symbols__find_past(symbols, time, addr) ? NULL : map;

	if (map && !sym->from && sym->kind <= TEXT_KIND_MODULE) {
		if (map == sym->better_map)
			return map;

		map__load(map);
		map = maps__lookup(machine__kernel_maps(machine), addr);
		if (map && is_better(map, sym, addr)) {
			sym->better_map = map;
			return map;
		}
		/* Its build ID is still wanted. */
		if (map)
			dso__set_hit(map__dso(map));
	}
	return map_of(machine, sym);
}

struct map *ktext__find_map(struct machine *machine, u64 addr, struct map *map)
{
	const struct kernel_text *text = &machine->text->text;
	const struct text_symbols *symbols = &text->symbols;

	if (!text_symbols__may_have(symbols, addr) && !(text->info.flags & TEXT_MODULE_LEFT) &&
	    !text_symbols__may_have(&text->departed, addr))
		return map;

	/* kcore comes with kallsyms, to which the recording adds nothing within the image. */
	if (map && addr >= symbols->image_start && addr < symbols->image_end &&
	    dso__is_kcore(map__dso(map)))
		return map;

	mutex_lock(&machine->text->lock);
	map = find_map(machine, addr, map);
	mutex_unlock(&machine->text->lock);
	return map;
}

struct map *ktext__find_dynamic_map(struct machine *machine, u64 addr)
{
	struct text_sym *sym;
	struct map *map;

	mutex_lock(&machine->text->lock);
	sym = text_symbols__find(&machine->text->text.symbols, TEXT_NOW, addr);
	map = sym && text_sym__is_dynamic(sym) ? map_of(machine, sym) : NULL;
	mutex_unlock(&machine->text->lock);
	return map;
}

void ktext__warn_of(enum text_byte state)
{
	static u32 warned = 1 << TEXT_BYTE_RECORDED;

	if (!(warned & 1 << state))
		pr_warning("Warning: %s.\n", text_byte__caveat(state));
	warned |= 1 << state;
}

/* Returns how many bytes are known from @addr on. */
static size_t read_known(struct text_source *source, u64 time, u64 addr, u8 *buf, size_t size)
{
	size_t done = 0, i, n;
	u8 state[256];

	for (; done < size; done += n) {
		n = min(size - done, sizeof(state));
		if (text_source__read(source, time, addr + done, n, buf + done, state))
			break;
		for (i = 0; i < n; i++) {
			if (state[i] <= TEXT_BYTE_DOUBTFUL)
				return done + i;
			ktext__warn_of(state[i]);
		}
	}
	return done;
}

ssize_t ktext__read_dso(struct machine *machine, struct dso *dso, u64 offset, u8 *buf, size_t size)
{
	if (!machine || !machine->text)
		return -1;
	return read_known(&machine->text->source, TEXT_NOW, dso__text_sym(dso)->start + offset, buf,
			  size) ?: (size_t)-1;
}

bool ktext__fetch_insn(struct machine *machine, struct perf_sample *sample)
{
	struct kernel_text *text = &machine->text->text;
	const struct text_arch *arch = text_arch(text);
	u8 *buf = (u8 *)sample->insn;
	size_t len;

	if (sample->cpumode != PERF_RECORD_MISC_KERNEL || !arch->machine ||
	    !text_symbols__find(&text->symbols, TEXT_NOW, sample->ip))
		return false;

	if (sample->time && sample->time != ~0ULL)
		len = read_known(ktext__source(machine), sample->time, sample->ip, buf,
				 arch->max_insn_len);
	else
		len = read_known(&machine->text->source, TEXT_NOW, sample->ip, buf,
				 arch->max_insn_len);

	sample->insn_len = arch->insn_len(buf, len);
	return true;
}
