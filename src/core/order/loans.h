/* Memory that has been handed to another library's stream, its borrower.
 *
 * That library may use it at any time, so while it has an export, our work on the memory is ordered
 * both ways with the borrower, as with a producer. After the last export has ended, what the
 * borrower holds by our next use counts as one write. A handover with no export never ends. */
#ifndef HRI_CORE_ORDER_LOANS_H
#define HRI_CORE_ORDER_LOANS_H

#include "core/buffer/buffer.h"

/* A borrowed stream with no owner may be gone at any time, and so is not remembered. */
hr_status hri_loan_begin(hri_allocation *allocation, hr_stream *borrower);

/* Before work on `stream`, or with NULL the host's; and after it. Neither may hold the usage's
 * lock.
 */
hr_status hri_loans_follow(hri_allocation *allocation, hr_stream *stream);
hr_status hri_loans_lead(hri_allocation *allocation, hr_stream *stream);

#endif
