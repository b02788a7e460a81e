tools:
  issue_refund: {effect: write, reference: order_id}
  add_note: {effect: write}
  get_order: {effect: read}
