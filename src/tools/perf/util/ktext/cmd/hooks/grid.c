// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <linux/kernel.h>

#include "color.h"
#include "ktext/cmd/hooks/rows.h"

#define MAX_COLUMNS	16
/* A longer cell pushes on the rest of its own row only. */
#define MAX_WIDTH	48

void text_grid__add(struct text_grid *grid, const char *fmt, ...)
{
	char **cell = text_append(grid->cells, grid->nr);
	va_list args;

	va_start(args, fmt);
	if (!cell || vasprintf(cell, fmt, args) < 0) {
		grid->nr -= !!cell;
		grid->failed = true;
	}
	va_end(args);
}

void text_grid__end_row(struct text_grid *grid)
{
	grid->failed |= !text_append(grid->cells, grid->nr);
}

static void print_row(const char * const *cells, const char * const *titles, const int *widths)
{
	int i, gap = 0, pad;

	for (i = 0; cells[i]; i++) {
		const char *cell = cells[i] + (cells == titles && *cells[i] == '>');

		pad = max(widths[i] - (int)strlen(cell), 0);
		gap += *titles[i] == '>' ? pad : 0;
		if (*cell) {
			printf("%*s", gap, "");
			color_fprintf(stdout, cells == titles ? PERF_COLOR_BOLD : PERF_COLOR_NORMAL,
				      "%s", cell);
			gap = 0;
		}
		gap += (*titles[i] == '>' ? 0 : pad) + (*titles[i] ? 2 : 1);
	}
	putchar('\n');
}

int text_grid__print(struct text_grid *grid, const char * const *titles)
{
	int widths[MAX_COLUMNS], column;
	bool failed = grid->failed;
	size_t i;

	for (column = 0; titles[column]; column++)
		widths[column] = strlen(titles[column]) - (*titles[column] == '>');
	for (i = 0, column = 0; i < grid->nr && !failed;
	     column = grid->cells[i++] ? column + 1 : 0) {
		if (grid->cells[i] && strlen(grid->cells[i]) <= MAX_WIDTH)
			widths[column] = max(widths[column], (int)strlen(grid->cells[i]));
	}

	if (grid->nr && !failed)
		print_row(titles, titles, widths);
	for (i = 0; i < grid->nr && !failed; i++) {
		if (!i || !grid->cells[i - 1])
			print_row((const char **)grid->cells + i, titles, widths);
	}

	while (grid->nr)
		free(grid->cells[--grid->nr]);
	free(grid->cells);
	*grid = (struct text_grid){};
	return failed ? -ENOMEM : 0;
}
