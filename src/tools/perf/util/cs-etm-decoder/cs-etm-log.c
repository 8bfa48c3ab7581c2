// SPDX-License-Identifier: GPL-2.0
#include <linux/compiler.h>
#include <linux/kernel.h>

#include "cs-etm-log.h"

#define ADDRESS_IS_ALSO_TARGET	2

static struct cs_etm_event *newest(struct cs_etm_log *log)
{
	return log->oldest == log->end ? NULL : &log->events[(log->end - 1) % CS_ETM_LOG_SIZE];
}

static void push(struct cs_etm_log *log, struct cs_etm_event event)
{
	if (log->end - log->oldest == CS_ETM_LOG_SIZE)
		log->events[++log->oldest % CS_ETM_LOG_SIZE].type = CS_ETM_EVENT_GAP;
	event.synced = log->synced || event.type == CS_ETM_EVENT_GAP;
	log->events[log->end++ % CS_ETM_LOG_SIZE] = event;
	log->wants_address = false;
	log->synced = false;
}

void cs_etm_log__cut(struct cs_etm_log *log, u32 index)
{
	log->end = log->oldest;
	push(log, (struct cs_etm_event){ .type = CS_ETM_EVENT_GAP, .index = index });
}

/* Only atoms and exceptions count. What came after them goes too. */
static void cancel(struct cs_etm_log *log, u32 count)
{
	struct cs_etm_event *event;

	while (count && (event = newest(log))) {
		if (event->type == CS_ETM_EVENT_ATOMS && event->nr_atoms > 1)
			event->nr_atoms--;
		else
			log->end--;
		count -= event->type != CS_ETM_EVENT_ADDRESS && event->type != CS_ETM_EVENT_GAP;
	}
}

static void mispredict(struct cs_etm_log *log)
{
	struct cs_etm_event *event;

	while ((event = newest(log)) && event->type == CS_ETM_EVENT_ADDRESS)
		log->end--;
	if (event && event->type == CS_ETM_EVENT_ATOMS)
		event->value ^= 1ULL << (event->nr_atoms - 1);
}

static void add_atoms(struct cs_etm_log *log, const ocsd_etmv4_i_pkt *packet,
		      struct cs_etm_event event)
{
	event.type = CS_ETM_EVENT_ATOMS;
	event.value = packet->atom.En_bits;
	event.nr_atoms = packet->atom.num;
	if (event.nr_atoms)
		push(log, event);
}

void cs_etm_log__add(struct cs_etm_log *log, const ocsd_etmv4_i_pkt *packet, u32 index, u64 time)
{
	struct cs_etm_event event = { .index = index, .time = time };

	switch ((int)packet->type) {
	case ETM4_PKT_I_ATOM_F6 ... ETM4_PKT_I_ATOM_F3:
		add_atoms(log, packet, event);
		break;
	case ETM4_PKT_I_ADDR_CTXT_L_32IS0 ... ETM4_PKT_I_ADDR_CTXT_L_64IS1:
	case ETM4_PKT_I_ADDR_MATCH ... ETM4_PKT_I_ADDR_L_64IS1:
		event.type = CS_ETM_EVENT_ADDRESS;
		event.value = packet->v_addr.val;
		if (log->wants_address && newest(log))
			newest(log)->value = event.value;
		else
			push(log, event);
		log->wants_address = false;
		break;
	case ETM4_PKT_I_EXCEPT:
		event.type = packet->exception_info.addr_interp == ADDRESS_IS_ALSO_TARGET ?
			     CS_ETM_EVENT_EXCEPTION_AT_TARGET : CS_ETM_EVENT_EXCEPTION;
		push(log, event);
		log->wants_address = true;
		break;
	case ETM4_PKT_I_CANCEL_F1:
		cancel(log, packet->cancel_elements);
		break;
	case ETM4_PKT_I_CANCEL_F2:
	case ETM4_PKT_I_CANCEL_F3:
		add_atoms(log, packet, event);
		cancel(log, packet->cancel_elements);
		mispredict(log);
		break;
	case ETM4_PKT_I_CANCEL_F1_MISPRED:
		cancel(log, packet->cancel_elements);
		mispredict(log);
		break;
	case ETM4_PKT_I_MISPREDICT:
		add_atoms(log, packet, event);
		mispredict(log);
		break;
	case ETM4_PKT_I_TRACE_INFO:
		log->synced = true;
		break;
	case ETM4_PKT_I_TRACE_ON:
	case ETM4_PKT_I_Q:
	case ETE_PKT_I_SRC_ADDR_MATCH ... ETE_PKT_I_SRC_ADDR_L_64IS1:
		event.type = CS_ETM_EVENT_GAP;
		push(log, event);
		break;
	case ETM4_PKT_I_DISCARD:
	case ETM4_PKT_I_OVERFLOW:
	case ETM4_PKT_I_NOTSYNC ... ETE_PKT_I_TRANS_FAIL:
		cs_etm_log__cut(log, index);
		break;
	default:
		break;
	}
}
