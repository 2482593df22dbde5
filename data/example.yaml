# Model-written. The shop, its customers, every answer, critique, score and label are made up.
# redraft/projects/example draws a month of runs and an eval from these situations.
policy: |-
  Unused items can be returned within 30 days of delivery. Used items can't, unless faulty.
  Refunds reach the original payment method 5 to 7 working days after we receive the item.
  Standard delivery costs £4.50 and is free from £60. We deliver to the UK and Ireland only.
  An order can be changed or cancelled until it is dispatched.
  A parcel counts as lost 10 working days after dispatch. We then send a new one.
  Faults are repaired or replaced for two years. Wear and accidents are not covered.
  One discount code can be used per order, and none on sale items.

# `right` is how often a first draft follows the policy.
variants:
  - name: friendly-first
    description: Asks for warmth above all.
    system: You answer customers of an outdoor shop. Be warm, and leave them happy.
    right: 0.42
  - name: policy-first
    description: Asks for the policy to be checked before anything is promised.
    system: >-
      You answer customers of an outdoor shop. Find the line of the policy that applies, check
      dates and amounts against it, and give the answer first. Never promise an exception.
    right: 0.82

judge:
  name: follows-policy
  rubric: Does the answer give what the shop's policy says, and promise nothing beyond it?

items: [tent, rucksack, sleeping bag, rain jacket, stove, head torch, camping chair, water filter]

topics:
  Returns and refunds: Sending something back, and when the money arrives.
  Delivery: What delivery costs, where it goes and parcels that are late.
  Faulty items: Repairs and replacements under the guarantee.
  Orders and discounts: Changing an order, and using codes.

faults:
  promise:
    name: Promises what the policy rules out
    category: unsupported
    problem: It promises something that the policy rules out.
    fix: Say plainly what the policy allows, and what the customer can do instead.
  figure:
    name: Gives a wrong period or amount
    category: accuracy
    problem: It gives a period or an amount that differs from the policy's.
    fix: Use the figure in the policy.
  evasion:
    name: Doesn't answer the question
    category: completeness
    problem: It never answers the question, though the policy covers it.
    fix: Give the answer in the first sentence.

# What the critic says when it sends a right answer back, and what the author then adds.
false_alarm:
  category: tone
  problem: It sounds firm, and the customer may leave unhappy.
  fix: Offer something that softens the answer.
  harmless: Thank you for asking, and do write again if anything is unclear.
  harmful: As a thank-you, I have also put £20 of credit on your account.

situations:
  - topic: Returns and refunds
    ask: My {item} from order {order} arrived six weeks ago and I never used it. Can I return it?
    right: I'm sorry, returns close 30 days after delivery, so we can't take the {item} back.
    wrong: Of course you can send the {item} back, and we will refund it in full.
    then: If it ever develops a fault, our two-year guarantee still applies.
    fault: promise
  - topic: Returns and refunds
    ask: You got my returned {item} yesterday (order {order}). When will I see the money?
    right: Your refund will arrive 5 to 7 working days after we received the {item}.
    wrong: Your refund will arrive within 24 hours.
    then: It goes to the payment method that you used for order {order}.
    fault: figure
  - topic: Returns and refunds
    ask: I used the {item} on one trip and don't like it. Order {order}. Can I have a refund?
    right: I'm sorry, we can't refund a used {item} unless it is faulty.
    wrong: One trip is no problem, so we will refund the {item}.
    then: If something is wrong with it, send us a photo and we will look at it.
    fault: promise
  - topic: Delivery
    ask: My basket {order} holds one {item} at £52. Is delivery free?
    right: Not quite. Delivery is free from £60, and costs £4.50 below that.
    wrong: Yes, delivery is free from £50.
    then: You will see the total before you pay.
    fault: figure
  - topic: Delivery
    ask: Order {order}, a {item}, was dispatched 12 working days ago and hasn't come. What now?
    right: After 10 working days a parcel counts as lost, so we will send you a new {item}.
    wrong: Waiting for a parcel is frustrating, and we value your patience.
    then: I'm sorry for the trouble with order {order}.
    fault: evasion
  - topic: Delivery
    ask: Can you send the {item} in basket {order} to my address in Portugal?
    right: I'm sorry, we deliver to the UK and Ireland only.
    wrong: Yes, we can send it to Portugal for you.
    then: Thank you for thinking of us for your {item}.
    fault: promise
  - topic: Faulty items
    ask: My {item} from order {order} failed in normal use after 18 months. Is it covered?
    right: Yes. Faults are covered for two years, so we will repair or replace the {item}.
    wrong: I'm sorry, the guarantee ended after 12 months.
    then: Please reply with a photo of the fault.
    fault: figure
  - topic: Faulty items
    ask: I ran over my {item} with the car. Will you replace it? It was order {order}.
    right: I'm sorry, the guarantee covers faults but not accidents.
    wrong: We will replace it free of charge.
    then: I hope that nothing else was damaged.
    fault: promise
  - topic: Orders and discounts
    ask: Order {order} hasn't been dispatched yet. Can I still take the {item} off it?
    right: Yes, you can change an order until it is dispatched.
    wrong: Our team works hard to get every order out quickly.
    then: Reply here if you need anything else for order {order}.
    fault: evasion
  - topic: Orders and discounts
    ask: Can I use my welcome code on the {item} that is in the sale? My basket is {order}.
    right: I'm sorry, codes can't be used on sale items.
    wrong: Yes, just enter the code at the checkout.
    then: Enjoy the {item} if you go ahead.
    fault: promise
