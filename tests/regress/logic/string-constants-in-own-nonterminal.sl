; expect: solved
; says: "<item id=7>"
(set-logic SLIA)
(synth-fun f ((x String)) String ((S String) (C String))
  ((S String ((str.++ C x C))) (C String ((Constant String)))))
(constraint (= (f "ab") "<item id=7>ab</item>"))
(constraint (= (f "q") "<item id=7>q</item>"))
(check-synth)
