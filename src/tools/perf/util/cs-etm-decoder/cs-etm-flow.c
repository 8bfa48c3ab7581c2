// SPDX-License-Identifier: GPL-2.0
#include <linux/kernel.h>

#include "cs-etm-flow.h"
#include "ktext/ktext.h"

/* A lost record gives a few mismatches. The wrong kernel gives no end. */
#define MIN_REFUTED	16
/* In bytes: an instruction for each atom that a trace unit may commit at once. */
#define MAX_BLANK	1024

static bool is_in_doubt(const struct cs_etm_fit *fit)
{
	return fit->refuted && fit->refuted >= fit->confirmed / 2;
}

static bool is_misfit(const struct cs_etm_fit *fit)
{
	return fit->refuted >= MIN_REFUTED && is_in_doubt(fit);
}

static void refute(struct cs_etm_fit *fit)
{
	fit->refuted++;
	if (is_misfit(fit))
		text_trace__warn_of_misfit();
}

static bool is_kernel(const struct cs_etm_flow *flow, u64 addr)
{
	return addr >> 63 && !flow->in_guest;
}

static bool is_kernel_range(const struct cs_etm_flow *flow, const ocsd_generic_trace_elem *elem)
{
	return elem->elem_type == OCSD_GEN_TRC_ELEM_INSTR_RANGE &&
	       elem->isa == ocsd_isa_aarch64 && is_kernel(flow, elem->st_addr);
}

static bool is_followed(const struct cs_etm_flow *flow, u64 addr)
{
	return flow->stretch.text && flow->stretch.predicts_returns && is_kernel(flow, addr);
}

bool cs_etm_flow__hides(const struct cs_etm_flow *flow, u64 addr)
{
	return is_followed(flow, addr) || flow->others_lost;
}

u32 cs_etm_flow__read_blank(struct cs_etm_flow *flow, u64 addr, u8 *buffer, u32 size)
{
	/* cbz xzr, . + 4 */
	static const u8 blank[] = { 0x3f, 0x00, 0x00, 0xb4 };
	u32 i;

	if (!is_kernel(flow, addr))
		return 0;
	if (addr != flow->blank_end)
		flow->blank_start = addr;
	/* It is on its way to an exception's address, however far that is. */
	if (addr - flow->blank_start > MAX_BLANK)
		return 0;

	flow->blank_end = addr + size;
	for (i = 0; i < size; i++)
		buffer[i] = blank[(addr + i) % sizeof(blank)];
	return size;
}

static ocsd_generic_trace_elem as_element(const struct cs_etm_range *range)
{
	return (ocsd_generic_trace_elem){
		.elem_type = OCSD_GEN_TRC_ELEM_INSTR_RANGE,
		.isa = ocsd_isa_aarch64,
		.st_addr = range->start,
		.en_addr = range->end,
		.num_instr_range = (range->end - range->start) / 4,
		.last_instr_sz = 4,
		.last_i_type = range->type,
		.last_i_subtype = range->subtype,
		.last_instr_cond = range->conditional,
		.last_instr_exec = range->taken,
	};
}

/* From 0, the oldest. */
static struct cs_etm_packet *held_packet(struct cs_etm_packet_queue *queue, u32 i)
{
	u32 first = queue->tail - queue->held + 1;

	return &queue->packet_buffer[(first + i) % CS_ETM_PACKET_MAX_BUFFER];
}

static void drop_held(struct cs_etm_packet_queue *queue)
{
	queue->tail = (queue->tail - queue->held) % CS_ETM_PACKET_MAX_BUFFER;
	queue->packet_count -= queue->held;
	queue->held = 0;
}

/* Ranges are dropped from here up to the next address. */
static void fail(struct cs_etm_flow *flow, enum cs_etm_error error, u64 addr)
{
	if (flow->error)
		return;
	flow->error = error;
	flow->error_addr = addr;
}

static void start_stretch(struct cs_etm_flow *flow, u64 addr)
{
	flow->queue->held = 0;
	flow->next = 0;
	flow->error = CS_ETM_ERR_NONE;
	flow->near_poke = false;
	flow->returned = false;
	flow->indirect = false;
	flow->stretch.start = addr >> 63 ? addr : 0;
	flow->stretch.nr_atoms = 0;
	if (flow->stretch.predicts_returns)
		flow->stretch.returns = flow->returns;
}

static void forget_returns(struct cs_etm_flow *flow, enum cs_etm_error error)
{
	flow->returns.count = 0;
	flow->stretch.returns.count = 0;
	flow->returns_lost = error;
}

/* Releases or drops what is held, and reports any error. The CPU goes on at @addr, if not 0. */
static void settle(struct cs_etm_flow *flow, bool confirmed, u64 addr)
{
	struct cs_etm_packet_queue *queue = flow->queue;
	struct cs_etm_packet *packet;
	u32 i;

	if (flow->error == CS_ETM_ERR_MISMATCH)
		refute(flow->fit);
	else if (flow->error)
		confirmed = false;
	else if (queue->held && confirmed)
		flow->fit->confirmed++;

	if (queue->held && (flow->error == CS_ETM_ERR_MISMATCH ||
			    (!confirmed && (is_misfit(flow->fit) || (flow->near_poke && !addr))))) {
		flow->error = flow->error ?: CS_ETM_ERR_MISMATCH;
		if (flow->error == CS_ETM_ERR_MISMATCH)
			flow->error_addr = held_packet(queue, 0)->start_addr;
		drop_held(queue);
	}
	for (i = 0; (!confirmed || is_in_doubt(flow->fit)) && i < queue->held; i++) {
		held_packet(queue, i)->unconfirmed = true;
		held_packet(queue, i)->rival = 0;
	}

	if (flow->error)
		forget_returns(flow, flow->error);
	packet = flow->error ? flow->queue_gap(flow) : NULL;
	if (packet) {
		packet->error = flow->error;
		packet->start_addr = flow->error_addr;
	}
	start_stretch(flow, addr);
}

/* Near a poke, the held ranges give way to those that lead to @end. */
static bool walk_again(struct cs_etm_flow *flow, const struct cs_etm_event *end)
{
	struct cs_etm_stretch *stretch = &flow->stretch;
	struct cs_etm_packet_queue *queue = flow->queue;
	struct cs_etm_packet *packet;
	struct cs_etm_packet last;
	u32 i;

	if (!flow->near_poke || !stretch->start ||
	    queue->packet_count - queue->held > CS_ETM_PACKET_MAX_BUFFER - CS_ETM_MAX_HELD ||
	    !cs_etm_stretch__walk(stretch, end))
		return false;

	flow->returns = stretch->returns;
	last = queue->held ? queue->packet_buffer[queue->tail] : (struct cs_etm_packet){};
	drop_held(queue);
	for (i = 0; i < stretch->nr_ranges; i++) {
		const struct cs_etm_range *range = &stretch->ranges[i];
		ocsd_generic_trace_elem elem = as_element(range);

		packet = flow->queue_range(flow, &elem);
		if (!packet)
			break;
		if (i < stretch->nr_atoms) {
			packet->order = min(packet->order, stretch->atoms[i].time);
			packet->tid = stretch->atoms[i].tid;
		}
		packet->text_time = range->time;
		packet->rival = range->rival;
		packet->unconfirmed = range->rival;
		queue->awaits_time |= range->rival;
		queue->held++;
	}
	packet = last.sample_type == CS_ETM_EXCEPTION_RET ? flow->queue_gap(flow) : NULL;
	if (packet) {
		*packet = last;
		queue->held++;
	}
	flow->error = CS_ETM_ERR_NONE;
	if (end->type == CS_ETM_EVENT_ATOMS)
		settle(flow, false, stretch->next);
	else
		settle(flow, true, end->type == CS_ETM_EVENT_ADDRESS ? end->value : 0);
	return true;
}

/* What came before a timestamp cannot have run a poke that came well after it. */
static void take_timestamp(struct cs_etm_packet_queue *queue)
{
	struct cs_etm_packet *packet;
	u32 i;

	for (i = 0; queue->awaits_time && i < queue->packet_count; i++) {
		packet = &queue->packet_buffer[(queue->tail - i) % CS_ETM_PACKET_MAX_BUFFER];
		if (packet->rival >= queue->time + TEXT_TRACE_SLACK)
			packet->unconfirmed = false;
		packet->rival = 0;
	}
	queue->awaits_time = false;
}

static void check_pokes(struct cs_etm_flow *flow, u64 start, u64 end)
{
	struct text_pokes pokes;

	text_trace__seek(flow->stretch.text, flow->queue->time);
	if (flow->near_poke)
		return;

	pokes = text_trace__pokes_near(flow->stretch.text, start, end - start);
	flow->near_poke = pokes.last || pokes.next;
}

/* A long loop has no address in it. The walk goes on at @event. */
static void cut_stretch(struct cs_etm_flow *flow, const struct cs_etm_event *event)
{
	u64 next = flow->error ? 0 : flow->next;

	if (walk_again(flow, event)) {
		flow->near_poke = true;
		flow->next = flow->stretch.next;
		if (next != flow->next && !flow->stretch.predicts_returns)
			fail(flow, CS_ETM_ERR_MISMATCH, flow->next);
	} else if (next) {
		settle(flow, false, next);
		flow->next = next;
	} else {
		flow->stretch.start = 0;
		flow->stretch.nr_atoms = 0;
	}
}

static void take_atom(struct cs_etm_flow *flow, struct cs_etm_event *event)
{
	struct cs_etm_stretch *stretch = &flow->stretch;

	if (stretch->nr_atoms == CS_ETM_MAX_ATOMS)
		cut_stretch(flow, event);

	/* A timestamp knows better than a poke that may have fitted by chance. */
	if (event->time != flow->atom_time)
		stretch->seen = 0;
	flow->atom_time = event->time;

	stretch->atoms[stretch->nr_atoms].time = event->time;
	stretch->atoms[stretch->nr_atoms].tid = flow->queue->tid;
	stretch->atoms[stretch->nr_atoms++].taken = event->value & 1;
	event->value >>= 1;
	if (!--event->nr_atoms)
		cs_etm_log__pop(&flow->log);
}

/* For an address or a gap. */
static void end_stretch(struct cs_etm_flow *flow, const struct cs_etm_event *event)
{
	if (walk_again(flow, event))
		return;

	if (event->type != CS_ETM_EVENT_ADDRESS) {
		settle(flow, flow->returned, 0);
		return;
	}
	if (flow->next && flow->next != event->value)
		fail(flow, CS_ETM_ERR_MISMATCH, flow->next);
	settle(flow, true, event->value);
}

/* For when an indirect branch turns out to have no address. */
static void take_return(struct cs_etm_flow *flow)
{
	if (flow->indirect && flow->stretch.predicts_returns)
		flow->next = cs_etm_returns__pop(&flow->returns);
	flow->indirect = false;
}

static bool add_range(struct cs_etm_flow *flow, const ocsd_generic_trace_elem *elem)
{
	bool branch = elem->last_i_type == OCSD_INSTR_BR ||
		      elem->last_i_type == OCSD_INSTR_BR_INDIRECT;

	/* Only the kernel's code can be walked again. */
	if (!is_kernel_range(flow, elem)) {
		flow->next = 0;
		return true;
	}

	if (elem->last_i_subtype == OCSD_S_INSTR_BR_LINK && elem->last_instr_exec)
		cs_etm_returns__push(&flow->returns, elem->en_addr);
	flow->indirect = elem->last_i_type == OCSD_INSTR_BR_INDIRECT && elem->last_instr_exec;

	check_pokes(flow, elem->st_addr, elem->en_addr);
	if (branch && !elem->last_instr_cond && !elem->last_instr_exec)
		fail(flow, CS_ETM_ERR_MISMATCH, elem->st_addr);

	flow->returned = elem->last_i_subtype == OCSD_S_INSTR_V8_ERET;
	if (!branch || !elem->last_instr_exec)
		flow->next = elem->en_addr;
	else if (elem->last_i_type == OCSD_INSTR_BR)
		flow->next = cs_etm_branch_target(flow->stretch.text, elem->en_addr - 4);
	else
		flow->next = 0;
	return !flow->error;
}

/* Does the library's work for a range that cs_etm_stretch__scan() has filled in. */
static void follow_range(struct cs_etm_flow *flow, const struct cs_etm_range *range)
{
	ocsd_generic_trace_elem elem = as_element(range);

	if (add_range(flow, &elem) && flow->queue_range(flow, &elem))
		flow->queue->held++;
}

static void follow_atom(struct cs_etm_flow *flow, struct cs_etm_event *event)
{
	struct cs_etm_range range = { .time = flow->queue->time, .taken = event->value & 1 };
	struct cs_etm_stretch *stretch = &flow->stretch;
	enum cs_etm_error error;

	take_return(flow);
	take_atom(flow, event);
	range.start = stretch->nr_atoms > 1 ? flow->next : stretch->start;
	if (!range.start)
		fail(flow, flow->returns_lost ?: CS_ETM_ERR_MISMATCH, stretch->start);
	if (flow->error)
		return;

	error = cs_etm_stretch__scan(stretch, &range, 0);
	if (error) {
		check_pokes(flow, range.start, range.end);
		fail(flow, error, range.end - 4);
	} else {
		follow_range(flow, &range);
	}
}

static void take_end(struct cs_etm_flow *flow, const struct cs_etm_event *event)
{
	cs_etm_log__pop(&flow->log);
	end_stretch(flow, event);
	if (event->synced) {
		forget_returns(flow, CS_ETM_ERR_NONE);
		flow->others_lost = false;
	}
}

/* Takes the events in front of the packet at @index. Returns that packet's own, if any. */
static struct cs_etm_event *catch_up(struct cs_etm_flow *flow, u32 index)
{
	struct cs_etm_event *event;

	while ((event = cs_etm_log__peek(&flow->log, index)) && event->index != index) {
		if (event->type != CS_ETM_EVENT_ATOMS) {
			take_end(flow, event);
		} else if (is_followed(flow, flow->stretch.start)) {
			follow_atom(flow, event);
		} else {
			/* The library had no use for it. */
			if (flow->queue->held)
				fail(flow, CS_ETM_ERR_MISMATCH, 0);
			take_atom(flow, event);
		}
	}
	return event;
}

/* The library walks up to an exception's address whatever is in the way. */
static void take_exception(struct cs_etm_flow *flow, const struct cs_etm_event *event)
{
	struct cs_etm_range range = { .time = flow->queue->time, .taken = true };
	u64 from, to = event->value;

	cs_etm_log__pop(&flow->log);
	if (event->type == CS_ETM_EVENT_EXCEPTION)
		take_return(flow);
	from = flow->stretch.nr_atoms ? flow->next : flow->stretch.start;
	if (event->type == CS_ETM_EVENT_EXCEPTION_AT_TARGET && !from)
		from = to;
	if (is_kernel(flow, from) && from != to) {
		/* A range that goes elsewhere must have met a poke soon. */
		check_pokes(flow, from, to - from < 4096 ? to : from + 4096);
		range.start = from;
		if (cs_etm_stretch__scan(&flow->stretch, &range, to) ||
		    range.type != OCSD_INSTR_OTHER)
			fail(flow, CS_ETM_ERR_MISMATCH, from);
		else if (flow->stretch.predicts_returns)
			follow_range(flow, &range);
	} else if (!from && flow->queue->held && !flow->returned) {
		fail(flow, flow->returns_lost ?: CS_ETM_ERR_MISMATCH, to);
	}

	flow->replaced_index = event->index;
	flow->replaced = walk_again(flow, event) || flow->error;
}

bool cs_etm_flow__element(struct cs_etm_flow *flow, const ocsd_generic_trace_elem *elem, u32 index)
{
	struct cs_etm_event *event = catch_up(flow, index);
	bool replaced;

	flow->blank_end = 0;
	if (event && (event->type == CS_ETM_EVENT_EXCEPTION ||
		      event->type == CS_ETM_EVENT_EXCEPTION_AT_TARGET)) {
		take_exception(flow, event);
		event = NULL;
	}
	replaced = flow->replaced && flow->replaced_index == index;

	switch ((int)elem->elem_type) {
	case OCSD_GEN_TRC_ELEM_INSTR_RANGE:
		if (replaced)
			return false;
		if (is_followed(flow, elem->st_addr)) {
			if (event && event->type == CS_ETM_EVENT_ATOMS)
				follow_atom(flow, event);
			return false;
		}
		if (!is_kernel_range(flow, elem) && (flow->queue->held || flow->error))
			settle(flow, flow->returned, 0);
		if (event && event->type == CS_ETM_EVENT_ATOMS)
			take_atom(flow, event);
		return add_range(flow, elem);
	case OCSD_GEN_TRC_ELEM_ADDR_NACC:
		if (flow->stretch.predicts_returns) {
			flow->others_lost |= !is_kernel(flow, elem->st_addr);
		} else if (!replaced && is_kernel(flow, elem->st_addr)) {
			check_pokes(flow, elem->st_addr, elem->st_addr + 4);
			fail(flow, CS_ETM_ERR_NO_TEXT, elem->st_addr);
		}
		return true;
	case OCSD_GEN_TRC_ELEM_EXCEPTION:
		flow->replaced = false;
		settle(flow, true, 0);
		return true;
	case OCSD_GEN_TRC_ELEM_TIMESTAMP:
		take_timestamp(flow->queue);
		return true;
	case OCSD_GEN_TRC_ELEM_PE_CONTEXT:
		/* What led to its address ran in the old context. */
		if (event && event->type == CS_ETM_EVENT_ADDRESS)
			take_end(flow, event);
		return true;
	case OCSD_GEN_TRC_ELEM_EXCEPTION_RET:
	case OCSD_GEN_TRC_ELEM_CYCLE_COUNT:
	case OCSD_GEN_TRC_ELEM_EVENT:
	case OCSD_GEN_TRC_ELEM_SYNC_MARKER:
		return true;
	default:
		cs_etm_flow__end(flow);
		return true;
	}
}

void cs_etm_flow__queued(struct cs_etm_flow *flow, const ocsd_generic_trace_elem *elem, u32 count)
{
	if (flow->queue->held || is_kernel_range(flow, elem))
		flow->queue->held += count;
}

void cs_etm_flow__end(struct cs_etm_flow *flow)
{
	const struct cs_etm_event gap = { .type = CS_ETM_EVENT_GAP };

	if (!walk_again(flow, &gap))
		settle(flow, flow->returned, 0);
}

void cs_etm_flow__abort(struct cs_etm_flow *flow)
{
	fail(flow, CS_ETM_ERR_MISMATCH, flow->stretch.start);
	settle(flow, false, 0);
}
